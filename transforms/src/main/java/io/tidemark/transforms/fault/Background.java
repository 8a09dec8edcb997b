package io.tidemark.transforms.fault;

import java.util.concurrent.ThreadFactory;

/** Threads that never keep the process alive. */
public final class Background {
  private Background() {}

  public static ThreadFactory threads(String name) {
    return task -> {
      Thread thread = new Thread(task, "tidemark-" + name);
      thread.setDaemon(true);
      return thread;
    };
  }

  public static Thread start(String name, Runnable task) {
    Thread thread = threads(name).newThread(task);
    thread.start();
    return thread;
  }
}
