package io.tidemark.transforms.source.jdbc;

import io.tidemark.transforms.schema.SourceColumn;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.util.Optional;

/** For drivers that give java.time's classes, as JDBC 4.2 has it. */
public final class ZonelessGetters {
  private ZonelessGetters() {}

  /** Returns the getter of a date or time. */
  public static Optional<JdbcDialect.Getter> of(SourceColumn column) {
    return switch (column.type().kind()) {
      case DATE -> Optional.of((row, index) -> row.getObject(index, LocalDate.class));
      case TIMESTAMP -> Optional.of((row, index) -> row.getObject(index, LocalDateTime.class));
      case TIMESTAMPTZ -> Optional.of((row, index) -> row.getObject(index, OffsetDateTime.class));
      default -> Optional.empty();
    };
  }
}
