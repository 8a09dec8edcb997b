package io.tidemark.transforms.store;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.Locations;
import java.io.IOException;
import java.io.Serializable;
import java.net.URI;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * The launcher's HDFS settings. On a worker they override the worker's own, but not how it logs in.
 */
final class HadoopAccess implements Serializable {
  private static final long serialVersionUID = 1L;

  /** Site files also hold the keys of other file systems, which must stay out of the job. */
  private static final Pattern TRAVELS =
      Pattern.compile(
          "(?i)(?!.*(password|secret|credential))(dfs\\..*|ipc\\.client\\..*|fs\\.(defaultFS|default\\.name|permissions\\.umask-mode)"
              + "|hadoop\\.(rpc\\.protection|security\\.(authentication|auth_to_local.*|token\\..*|key\\.provider\\.path)))");

  /** Hadoop's own settings would try a mistyped NameNode for a quarter of an hour. */
  private static final Map<String, String> IMPATIENT =
      Map.of(
          "ipc.client.connect.max.retries", "0",
          "ipc.client.connect.max.retries.on.timeouts", "0",
          "ipc.client.connect.timeout", "4000",
          "ipc.client.rpc-timeout.ms", "8000",
          "dfs.client.retry.policy.enabled", "false",
          "dfs.client.retry.max.attempts", "1",
          "dfs.client.failover.max.attempts", "3",
          "dfs.client.failover.sleep.base.millis", "200");

  /** Closing a file would pause for 400 ms whenever the DataNode's report is a moment behind. */
  private static final Map<String, String> PROMPT_CLOSE =
      Map.of(
          "dfs.client.block.write.locateFollowingBlock.initial.delay.ms",
          "4",
          "dfs.client.block.write.locateFollowingBlock.retries",
          "12");

  private static final String SPARK_PREFIX = "spark.hadoop.";

  private record Key(String authority, Map<String, String> settings, UserGroupInformation user) {}

  private static final Map<Key, DistributedFileSystem> CLIENTS = new HashMap<>();

  private final Map<String, String> settings;

  /** False on a worker, which should wait for a failover to end. */
  private final transient boolean inLauncher;

  private HadoopAccess(Map<String, String> settings) {
    this.settings = settings;
    this.inLauncher = true;
  }

  static HadoopAccess ofThisProcess() {
    Configuration site = site(new Configuration(false));
    Map<String, String> settings = new TreeMap<>();
    site.forEach(entry -> settings.put(entry.getKey(), site.get(entry.getKey())));
    // spark-submit passes each --conf as a system property.
    System.getProperties().stringPropertyNames().stream()
        .filter(name -> name.startsWith(SPARK_PREFIX))
        .forEach(
            name -> settings.put(name.substring(SPARK_PREFIX.length()), System.getProperty(name)));
    settings.keySet().removeIf(TRAVELS.asMatchPredicate().negate());
    return new HadoopAccess(settings);
  }

  private static Configuration site(Configuration configuration) {
    String home = System.getenv("HADOOP_HOME");
    String folder =
        System.getenv().getOrDefault("HADOOP_CONF_DIR", home == null ? "" : home + "/etc/hadoop");
    for (String file : List.of("core-site.xml", "hdfs-site.xml")) {
      configuration.addResource(file);
      if (!folder.isEmpty()) {
        configuration.addResource(new Path(folder, file));
      }
    }
    return configuration;
  }

  /** Returns what {@code hdfs:///} stands for. */
  String defaultAuthority(String location) {
    String defaultLocation = settings.getOrDefault("fs.defaultFS", "");
    if (!Locations.scheme(defaultLocation).equals("hdfs")) {
      throw new BadOptionException(
          "%s names no NameNode, and fs.defaultFS is not an HDFS. Write hdfs://namenode:8020/path, or set HADOOP_CONF_DIR."
              .formatted(location));
    }
    return RemoteRoot.parse(defaultLocation, HdfsStore.EXAMPLE).authority();
  }

  /** Returns this process's client for a NameNode or name service. */
  DistributedFileSystem client(String authority) throws IOException {
    synchronized (CLIENTS) {
      if ("kerberos".equalsIgnoreCase(settings.get("hadoop.security.authentication"))
          && !UserGroupInformation.isSecurityEnabled()) {
        UserGroupInformation.setConfiguration(configuration(Map.of()));
      }
      Key key = new Key(authority, settings, UserGroupInformation.getCurrentUser());
      DistributedFileSystem client = CLIENTS.get(key);
      if (client == null) {
        if (inLauncher) {
          try (FileSystem probe = connect(authority, IMPATIENT)) {
            probe.getServerDefaults(new Path("/"));
          }
        }
        client = connect(authority, Map.of());
        CLIENTS.put(key, client);
      }
      return client;
    }
  }

  private DistributedFileSystem connect(String authority, Map<String, String> overrides)
      throws IOException {
    DistributedFileSystem client = new DistributedFileSystem();
    try {
      client.initialize(URI.create("hdfs://" + authority), configuration(overrides));
    } catch (IllegalArgumentException unknownHost) {
      throw new IOException(unknownHost);
    }
    return client;
  }

  private Configuration configuration(Map<String, String> overrides) {
    Configuration configuration = site(new HdfsConfiguration());
    PROMPT_CLOSE.forEach(configuration::set);
    settings.forEach(configuration::set);
    overrides.forEach(configuration::set);
    return configuration;
  }
}
