/** The values that cross the steps of a run. */
@NullMarked
package io.tidemark.transforms.plan;

import org.jspecify.annotations.NullMarked;
