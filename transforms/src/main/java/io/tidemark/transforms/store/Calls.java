package io.tidemark.transforms.store;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Turns the I/O errors of a store's calls into its failures. */
final class Calls {
  interface Call<T> {
    T run() throws IOException;
  }

  interface Action {
    void run() throws IOException;
  }

  private Calls() {}

  static <T> T call(Store store, String path, Call<T> call) {
    try {
      return call.run();
    } catch (IOException e) {
      throw store.failure(path, e);
    }
  }

  /** Returns null if the file does not exist. */
  static <T> @Nullable T ifExists(Store store, String path, Call<T> call) {
    try {
      return call.run();
    } catch (FileNotFoundException e) {
      return null;
    } catch (IOException e) {
      throw store.failure(path, e);
    }
  }

  static void run(Store store, String path, Action action) {
    unless(List.of(), store, path, action);
  }

  /** Returns false if the action met one of the expected errors. */
  static boolean unless(
      List<Class<? extends IOException>> expected, Store store, String path, Action action) {
    try {
      action.run();
      return true;
    } catch (IOException e) {
      if (expected.stream().anyMatch(kind -> kind.isInstance(e))) {
        return false;
      }
      throw store.failure(path, e);
    }
  }
}
