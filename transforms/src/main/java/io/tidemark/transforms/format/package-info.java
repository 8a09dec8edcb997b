/**
 * The JSON records that outlive a run. Their fields are the stored format, so other types may
 * change freely.
 */
@NullMarked
package io.tidemark.transforms.format;

import org.jspecify.annotations.NullMarked;
