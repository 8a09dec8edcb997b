/** Oracle. */
@NullMarked
package io.tidemark.transforms.source.jdbc.oracle;

import org.jspecify.annotations.NullMarked;
