/** Option interfaces, and the immutable settings that they are validated into. */
@NullMarked
package io.tidemark.options;

import org.jspecify.annotations.NullMarked;
