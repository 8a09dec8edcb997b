/** What a run needs from the place that rows come from. */
@NullMarked
package io.tidemark.transforms.source;

import org.jspecify.annotations.NullMarked;
