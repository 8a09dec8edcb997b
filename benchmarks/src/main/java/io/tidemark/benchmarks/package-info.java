/** Times whole processes against one real PostgreSQL, and checks what each of them wrote. */
@NullMarked
package io.tidemark.benchmarks;

import org.jspecify.annotations.NullMarked;
