/** The Beam graph of a run, and the local runner. */
@NullMarked
package io.tidemark.transforms.beam;

import org.jspecify.annotations.NullMarked;
