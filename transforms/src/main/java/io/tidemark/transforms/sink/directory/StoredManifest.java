package io.tidemark.transforms.sink.directory;

import io.tidemark.transforms.format.StoredFile;
import io.tidemark.transforms.format.StoredFormat;
import io.tidemark.transforms.format.StoredReport;
import io.tidemark.transforms.format.StoredSchema;
import io.tidemark.transforms.format.StoredSource;
import io.tidemark.transforms.store.Json;
import java.util.List;
import java.util.Map;

/** A {@link Manifest} as it is stored. */
record StoredManifest(
    int formatVersion,
    long entry,
    String runId,
    String committedAt,
    StoredSchema schema,
    List<StoredFile> files,
    Map<String, StoredSource> sources,
    List<StoredReport> tables,
    StoredPublication publication)
    implements StoredFormat.Versioned {
  record StoredPublication(
      String staging,
      String attempt,
      List<String> added,
      List<String> removed,
      boolean keepsRemoved) {}

  static byte[] write(Manifest manifest) {
    Manifest.Publication publication = manifest.publication();
    return Json.write(
        new StoredManifest(
            manifest.formatVersion(),
            manifest.entry(),
            manifest.runId(),
            manifest.committedAt(),
            StoredSchema.of(manifest.schema()),
            manifest.files().stream().map(StoredFile::of).toList(),
            StoredSource.of(manifest.sources()),
            StoredReport.of(manifest.tables()),
            new StoredPublication(
                publication.staging(),
                publication.attempt(),
                publication.added(),
                publication.removed(),
                publication.keepsRemoved())));
  }

  static Manifest parse(byte[] content, String place) {
    return StoredFormat.parse(content, place, StoredManifest.class, StoredManifest::toManifest);
  }

  private Manifest toManifest() {
    return new Manifest(
        formatVersion,
        entry,
        runId,
        committedAt,
        schema.toSchema(),
        files.stream().map(StoredFile::toFile).toList(),
        StoredSource.toStates(sources),
        StoredReport.toReports(tables),
        new Manifest.Publication(
            publication.staging,
            publication.attempt,
            publication.added,
            publication.removed,
            publication.keepsRemoved));
  }
}
