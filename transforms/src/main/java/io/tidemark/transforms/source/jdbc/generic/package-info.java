/** Any other database with a JDBC driver. */
@NullMarked
package io.tidemark.transforms.source.jdbc.generic;

import org.jspecify.annotations.NullMarked;
