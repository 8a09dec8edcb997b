/** The few file operations that a commit is built from. */
@NullMarked
package io.tidemark.transforms.store;

import org.jspecify.annotations.NullMarked;
