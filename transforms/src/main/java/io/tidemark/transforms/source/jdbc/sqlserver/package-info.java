/** SQL Server. */
@NullMarked
package io.tidemark.transforms.source.jdbc.sqlserver;

import org.jspecify.annotations.NullMarked;
