package io.tidemark.pipelines;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.io.File;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {
  private static final String LIBRARY = "io.tidemark.transforms";
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("io.tidemark.options", LIBRARY, "io.tidemark.pipelines");

  @Test
  void dependenciesRunFromPipelinesToTransformsToOptions() {
    layeredArchitecture()
        .consideringOnlyDependenciesInLayers()
        .layer("pipelines")
        .definedBy("io.tidemark.pipelines..")
        .layer("transforms")
        .definedBy(LIBRARY + "..")
        .layer("options")
        .definedBy("io.tidemark.options..")
        .whereLayer("pipelines")
        .mayNotBeAccessedByAnyLayer()
        .whereLayer("transforms")
        .mayOnlyBeAccessedByLayers("pipelines")
        .check(CLASSES);
  }

  @Test
  void theLibrarysPackagesHaveNoCycles() {
    slices().matching(LIBRARY + ".(**)").should().beFreeOfCycles().check(CLASSES);
  }

  @Test
  void inTheLibraryOnlyTheGraphAndWhatTakesOptionsImportBeam() {
    noClasses()
        .that()
        .resideInAPackage(LIBRARY + ".*..")
        .and()
        .resideOutsideOfPackages(LIBRARY + ".beam", LIBRARY + ".factory", LIBRARY + ".google")
        .and()
        .haveNameNotMatching(".*GcsStore")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("org.apache.beam..")
        .check(CLASSES);
  }

  @Test
  void nothingBelowModelsKnowsThem() {
    noClasses()
        .that()
        .resideInAPackage(LIBRARY + ".*..")
        .and()
        .resideOutsideOfPackages("..model..", "..pushdown..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("io.tidemark..model..", "io.tidemark..pushdown..")
        .check(CLASSES);
  }

  @Test
  void bigQueryStaysInItsPackageApartFromItsOptions() {
    classes()
        .that()
        .haveNameMatching(".*BigQuery.*")
        .should()
        .resideInAnyPackage(LIBRARY + ".sink.bigquery..", "io.tidemark.options")
        .check(CLASSES);
  }

  @Test
  void aRunFlowsFromPlanToReadToCommit() {
    layeredArchitecture()
        .consideringOnlyDependenciesInLayers()
        .layer("plan")
        .definedBy(LIBRARY + ".run.plan")
        .layer("read")
        .definedBy(LIBRARY + ".run.read")
        .layer("commit")
        .definedBy(LIBRARY + ".run.commit")
        .whereLayer("commit")
        .mayNotBeAccessedByAnyLayer()
        .whereLayer("read")
        .mayOnlyBeAccessedByLayers("commit")
        .check(CLASSES);
  }

  @ParameterizedTest
  @CsvSource({
    "org.apache.parquet,parquet",
    "org.xerial.snappy,parquet",
    "com.github.luben,parquet",
    "software.amazon.awssdk,store",
    "org.duckdb,engine",
    "org.apache.iceberg,sink.iceberg",
    "org.apache.hadoop,store",
    "com.google.api.services.bigquery,sink.bigquery..",
    "org.postgresql,source.postgres"
  })
  void eachThirdPartyLibraryStaysInItsPackage(String library, String home) {
    // Iceberg takes its metrics from a footer in parquet-java's form.
    noClasses()
        .that()
        .resideOutsideOfPackage(LIBRARY + "." + home)
        .and()
        .haveNameNotMatching(home.equals("parquet") ? ".*iceberg.Snapshots" : "")
        .should()
        .dependOnClassesThat()
        .resideInAPackage(library + "..")
        .check(CLASSES);
  }

  @Test
  void onlyTheStoreTouchesTheFileSystemAndOnlyTheFactoriesChooseImplementations() {
    noClasses()
        .that()
        .resideInAPackage(LIBRARY + "..")
        .and()
        .resideOutsideOfPackage(LIBRARY + ".store")
        .should()
        .dependOnClassesThat()
        .belongToAnyOf(Files.class, File.class)
        .check(CLASSES);
    for (String implementation :
        List.of(
            LIBRARY + ".source.postgres",
            LIBRARY + ".source.jdbc.mysql",
            LIBRARY + ".source.jdbc.oracle",
            LIBRARY + ".source.jdbc.sqlserver",
            LIBRARY + ".source.plugin",
            LIBRARY + ".sink.directory",
            LIBRARY + ".sink.iceberg",
            LIBRARY + ".sink.bigquery..")) {
      noClasses()
          .that()
          .resideOutsideOfPackage(implementation)
          .and()
          .haveNameNotMatching(".*(factory\\.(Sources|Outputs)|model\\.ModelRun)")
          .should()
          .dependOnClassesThat()
          .resideInAPackage(implementation)
          .check(CLASSES);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "TableSchema,schema",
    "ColumnBatch,batch",
    "Source,source",
    "Dialect,source.jdbc",
    "ChangeTracker,incremental",
    "TablePlan,plan",
    "Range,plan",
    "Outcome,plan",
    "BatchWriter,parquet",
    "Store,store",
    "Target,sink",
    "SqlEngine,engine",
    "Rewrite,merge.files",
    "Merge,merge",
    "Transaction,sink"
  })
  void eachAbstractionIsPublicInItsPackage(String name, String home) {
    classes()
        .that()
        .haveSimpleName(name)
        .should()
        .resideInAPackage(LIBRARY + "." + home)
        .andShould()
        .bePublic()
        .check(CLASSES);
  }

  @Test
  void noValueCanPassThroughTheJvmsTimeZone() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .haveNameMatching("java\\.(sql\\.(Timestamp|Date|Time)|util\\.(Date|Calendar|TimeZone))")
        .check(CLASSES);
  }

  /** Each of these calls a metadata server, whatever the options say. */
  @Test
  void nothingUsesAGoogleClientThatLooksAroundByItself() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.apache.beam.sdk.io.gcp..", "com.google.cloud..")
        .check(CLASSES);
  }
}
