/** The steps of a run, as plain classes that the transforms call. Any step may run twice. */
@NullMarked
package io.tidemark.transforms.run;

import org.jspecify.annotations.NullMarked;
