/** Decides which rows may be new: stored state in, a filter and the next state out. */
@NullMarked
package io.tidemark.transforms.incremental;

import org.jspecify.annotations.NullMarked;
