package io.tidemark.benchmarks;

import io.tidemark.benchmarks.Programs.SparkSettings;
import io.tidemark.benchmarks.Timer.Contender;
import io.tidemark.testkit.Folders;
import io.tidemark.testkit.S3Server;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/** A full load to S3Proxy, which shares the cores with the database and the contender. */
final class S3Suite {
  private S3Suite() {}

  static void run(Programs programs, Timer timer, Path work) throws Exception {
    try (S3Server server = new S3Server(Files.createTempDirectory(work, "s3-"))) {
      String lake = "://" + S3Server.BUCKET + "/lake";
      Path files = server.bucket().resolve("lake");
      BiFunction<String, ProcessBuilder, Contender> toS3 =
          (name, process) -> {
            process.environment().putAll(server.environment());
            Path folder = files.resolve("lineitem");
            return new Contender(
                name,
                process,
                () -> Folders.delete(files),
                () -> programs.requireRows(folder, "true", "true"),
                folder);
          };
      List<Contender> sparks = new ArrayList<>();
      // The second algorithm copies each file once on the server, as Tidemark does, and the default
      // one twice.
      for (String buffer : List.of("disk", "array")) {
        ProcessBuilder spark =
            programs.spark(
                SparkJob.class,
                programs
                    .sparkArguments(SparkSettings.USUALLY_BEST, "s3a" + lake + "/lineitem", "true")
                    .toArray(String[]::new));
        Programs.addPeerJars(spark);
        spark
            .command()
            .addAll(
                1,
                Stream.of(
                        "fs.s3a.endpoint=" + server.endpoint(),
                        "fs.s3a.endpoint.region=us-east-1",
                        "fs.s3a.path.style.access=true",
                        "fs.s3a.connection.ssl.enabled=false",
                        "fs.s3a.aws.credentials.provider=software.amazon.awssdk.auth.credentials.EnvironmentVariableCredentialsProvider",
                        "fs.s3a.fast.upload.buffer=" + buffer,
                        "mapreduce.fileoutputcommitter.algorithm.version=2")
                    .map(setting -> "-Dspark.hadoop." + setting)
                    .toList());
        sparks.add(toS3.apply("Spark JDBC to S3A, buffered in " + buffer, spark));
      }
      timer.compare(
          "Full load",
          List.of(
              timer.fastest(sparks),
              toS3.apply(
                  "tidemark extract, to S3",
                  programs.tidemark(programs.readingTo("s3" + lake, "extract"))),
              programs.load(
                  "tidemark extract, to a folder",
                  programs.tidemark(programs.reading("extract")),
                  "true"),
              programs.load(
                  "The same with --compression=zstd",
                  programs.tidemark(programs.reading("extract", "--compression=zstd")),
                  "true")));
    }
  }
}
