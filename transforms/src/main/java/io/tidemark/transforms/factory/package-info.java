/** Builds runs from options, and chooses the source and the output that the options name. */
@NullMarked
package io.tidemark.transforms.factory;

import org.jspecify.annotations.NullMarked;
