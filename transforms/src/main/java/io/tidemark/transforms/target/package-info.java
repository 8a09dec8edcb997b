/** What a run needs from the place that rows go to. */
@NullMarked
package io.tidemark.transforms.target;

import org.jspecify.annotations.NullMarked;
