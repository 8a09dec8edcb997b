package io.tidemark.transforms.source.jdbc;

import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import java.sql.Connection;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A connection that is opened when it is first used, and again after a fault. */
public final class Link implements AutoCloseable {
  private final Supplier<Database> opener;
  private @Nullable Database database;

  public Link(Supplier<Database> opener) {
    this.opener = opener;
  }

  /** Runs short queries, and keeps no lock. The connection stays open after a refused statement. */
  public <T> T ask(Function<Database, T> work) {
    return call(work, Set.of(Failure.Kind.PERMANENT, Failure.Kind.CONTESTED));
  }

  /** Like {@link #ask}, for work that needs the JDBC connection itself. */
  <T> T with(Database.Call<Connection, T> work) {
    return ask(open -> open.with(work));
  }

  /** Runs work that may fail in the middle of a result, after which the connection is useless. */
  <T> T read(Function<Database, T> work) {
    return call(work, Set.of());
  }

  private synchronized <T> T call(Function<Database, T> work, Set<Failure.Kind> harmless) {
    Database open = database != null ? database : opener.get();
    database = null;
    try {
      T result = work.apply(open);
      open.endTransaction();
      database = open;
      return result;
    } catch (TidemarkException e) {
      if (harmless.contains(e.failure().kind())) {
        open.endTransaction();
        database = open;
      }
      throw e;
    } finally {
      if (database == null) {
        open.abandon();
      }
    }
  }

  @Override
  public synchronized void close() {
    if (database != null) {
      database.close();
      database = null;
    }
  }
}
