/** The command line and the jobs behind it. */
@NullMarked
package io.tidemark.pipelines;

import org.jspecify.annotations.NullMarked;
