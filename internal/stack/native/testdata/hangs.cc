#include <pthread.h>
#include <stdio.h>

#include <mutex>

namespace app {
template <class T> struct Store {
  std::mutex mutex;
  T size() {
    std::lock_guard<std::mutex> guard(mutex); // at: guard
    return 0;
  }
};

// This is what GoogleTest makes of TEST(Store, Relocks).
struct Store_Relocks_Test {
  virtual void TestBody();
};

__attribute__((noinline)) void Store_Relocks_Test::TestBody() {
  Store<int> store;
  store.mutex.lock();
  puts("ready");
  fflush(stdout);
  printf("%d", store.size());
}
} // namespace app

int main() { app::Store_Relocks_Test().TestBody(); }
