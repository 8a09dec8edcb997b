package io.tidemark.testkit;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The MariaDB that the machine has installed. */
public final class MariaDb extends MySqlServer {
  private static MariaDb shared;

  public MariaDb(Path folder, String... settings) throws Exception {
    super(initialized(folder), call(program("mariadbd"), folder), settings);
    execute("", ACCOUNTS);
  }

  public static boolean isInstalled() {
    return Processes.find("mariadbd").isPresent();
  }

  /**
   * Its defaults are hostile: a zone that is not UTC, a limit on the rows of a result, and a binary
   * log, with which it keeps locks longer.
   */
  public static synchronized MariaDb shared() throws Exception {
    if (shared == null) {
      Path folder = Files.createTempDirectory("tidemark-mariadb-");
      shared =
          share(
              new MariaDb(
                  folder,
                  hostileDefaults(folder),
                  "--log-bin",
                  "--log-bin-trust-function-creators"));
    }
    return shared;
  }

  private static Path initialized(Path folder) throws Exception {
    Processes.run(
        new ProcessBuilder(
            call(
                program("mariadb-install-db"),
                Files.createDirectories(folder),
                "--auth-root-authentication-method=normal",
                "--skip-test-db")),
        folder.resolve("install.log"));
    return folder;
  }

  private static List<String> program(String name) {
    return List.of(Processes.find(name).orElseThrow().toString());
  }
}
