package io.tidemark.transforms.source.jdbc;

import io.tidemark.transforms.fault.Failure;
import java.sql.SQLException;

/** How one database spells things, and what its errors mean. */
public interface Dialect {
  /** Returns a name as an identifier, whatever characters it has. */
  String quote(String name);

  /** Returns text as a literal, which takes the type of the column it is compared with. */
  String literal(String text);

  /** Explains an error, and says whether it may pass. */
  Failure explain(SQLException error);
}
