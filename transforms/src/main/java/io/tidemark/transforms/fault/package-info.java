/** What can go wrong, in the terms that decide what happens next. */
@NullMarked
package io.tidemark.transforms.fault;

import org.jspecify.annotations.NullMarked;
