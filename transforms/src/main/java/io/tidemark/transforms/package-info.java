/** The Beam transforms. They only wire steps together; the logic is in the packages below. */
@NullMarked
package io.tidemark.transforms;

import org.jspecify.annotations.NullMarked;
