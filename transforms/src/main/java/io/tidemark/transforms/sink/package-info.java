/** What a run needs from the place that rows go to. */
@NullMarked
package io.tidemark.transforms.sink;

import org.jspecify.annotations.NullMarked;
