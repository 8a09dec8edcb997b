/**
 * The one merge algorithm and delete detection, over the row-set operations that each kind of
 * target supplies.
 */
@NullMarked
package io.tidemark.transforms.merge;

import org.jspecify.annotations.NullMarked;
