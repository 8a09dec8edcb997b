/**
 * What all steps of a run share: its description, its files and its attempts. The steps are in
 * {@code plan}, {@code read} and {@code commit}.
 */
@NullMarked
package io.tidemark.transforms.run;

import org.jspecify.annotations.NullMarked;
