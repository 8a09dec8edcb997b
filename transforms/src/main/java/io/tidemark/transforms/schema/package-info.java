/** Tables and their types in terms that no database or file format owns: naming and drift. */
@NullMarked
package io.tidemark.transforms.schema;

import org.jspecify.annotations.NullMarked;
