package io.tidemark.pipelines;

import io.zonky.test.db.postgres.embedded.EmbeddedPostgres;
import java.io.File;
import java.time.Duration;

/** A real PostgreSQL on a free loopback port, in a temporary folder. */
public final class EmbeddedServer {
  private EmbeddedServer() {}

  /** Returns a builder whose server works for any user of the machine, in any locale. */
  public static EmbeddedPostgres.Builder builder() {
    // Each user needs a folder, because other users cannot read the unpacked binaries.
    String folder = "tidemark-postgres-" + System.getProperty("user.name");
    return EmbeddedPostgres.builder()
        .setOverrideWorkingDirectory(new File(System.getProperty("java.io.tmpdir"), folder))
        .setLocaleConfig("locale", "C")
        .setServerConfig("unix_socket_directories", "")
        .setPGStartupWait(Duration.ofSeconds(60));
  }
}
