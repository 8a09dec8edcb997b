/** MySQL and MariaDB. */
@NullMarked
package io.tidemark.transforms.source.jdbc.mysql;

import org.jspecify.annotations.NullMarked;
