/** What all JDBC sources share. */
@NullMarked
package io.tidemark.transforms.source.jdbc;

import org.jspecify.annotations.NullMarked;
