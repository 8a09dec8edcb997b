/** Work on stored files that is best said in SQL: comparing rows, and the one rewrite. */
@NullMarked
package io.tidemark.transforms.engine;

import org.jspecify.annotations.NullMarked;
