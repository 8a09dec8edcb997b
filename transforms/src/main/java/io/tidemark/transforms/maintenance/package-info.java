/** Commands on stored tables that need no source. */
@NullMarked
package io.tidemark.transforms.maintenance;

import org.jspecify.annotations.NullMarked;
