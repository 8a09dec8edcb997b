/** The second step of a run: reads each range into a staged file. */
@NullMarked
package io.tidemark.transforms.run.read;

import org.jspecify.annotations.NullMarked;
