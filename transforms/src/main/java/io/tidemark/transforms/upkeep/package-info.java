/** Commands on stored tables that need no source. */
@NullMarked
package io.tidemark.transforms.upkeep;

import org.jspecify.annotations.NullMarked;
