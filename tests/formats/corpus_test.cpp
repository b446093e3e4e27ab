// Tests the conformance corpus and the benchmark's files against the reference libraries' hashes.
#include <set>

#include "support/pixels.hpp"
#include "support/platform.hpp"
#include "support/shared_data.hpp"

namespace pixrush::test {
namespace {

using Rows = std::vector<ExpectedRow>;

bool is_supported_by_kernels(const ExpectedRow& row) {
  const std::set<std::string> smoothed = {"video-001.progressive.truncated.jpg",
                                          "progressive-missing-ac.jpg"};
  return row.kind != "arithmetic" && !smoothed.contains(row.path.filename());
}

bool has_readable_dnl(const ExpectedRow& row) {
  return row.path.filename() == "32x32x8_dnl.jpg" &&
         row.path.parent_path().filename() != "lossless_arithmetic";
}

class Corpus : public SharedData {
 protected:
  template <class Predicate>
  static Rows select(const std::string& folder, const Predicate& wanted) {
    Rows rows = expectations(folder);
    std::erase_if(rows, [&](const ExpectedRow& row) { return !wanted(row); });
    return rows;
  }

  static std::vector<Source> files_of(const Rows& rows) {
    std::vector<Source> sources;
    for (const ExpectedRow& row : rows) {
      sources.push_back(Source::file(row.path));
    }
    return sources;
  }

  Batch decode(const Rows& rows, Engine engine, bool partial = false) {
    return context_.decode(
        files_of(rows),
        {.mode = Mode::native, .orient = false, .partial = partial, .engine = engine});
  }

  void expect_exact(const Rows& rows, Engine engine) {
    // Debian's builds of the reference libraries also warn about these files.
    const std::set<std::string> with_warning = {
        "extraneous-data.jpg", "1_trns.png", "padded_idat.png", "unknown_compression_method.png"};
    const auto is_lossless_ycbcr = [](const ExpectedRow& row) {
      return row.kind == "lossless" && (row.path.string().find("ycbcr") != std::string::npos ||
                                        row.path.filename() == "linearraw.jpg");
    };
    const Batch batch = decode(rows, engine);
    for (size_t i = 0; i < rows.size(); ++i) {
      ASSERT_TRUE(matches_row(batch, i, rows[i]));
      const bool on_gpu = engine != Engine::cpu && is_supported_by_kernels(rows[i]);
      EXPECT_EQ(batch[i].engine(), on_gpu ? Engine::cuda : Engine::cpu) << rows[i].path;
      EXPECT_EQ(batch[i].warning().empty(),
                !with_warning.contains(rows[i].path.filename()) && !is_lossless_ycbcr(rows[i]))
          << rows[i].path << batch[i].warning();
    }
  }

  void expect_exact_set(const std::string& set, size_t count) {
    const Rows rows = select(
        "bench", [&](const ExpectedRow& row) { return row.path.parent_path().filename() == set; });
    ASSERT_EQ(rows.size(), count);
    expect_exact(rows, Engine::cuda);
  }

  Context context_;
};

TEST_F(Corpus, AllFilesThatTheKernelsSupportAreExact) {
  const Rows rows = select("corpus", [](const ExpectedRow& row) {
    return row.outcome == "exact" && is_supported_by_kernels(row);
  });
  ASSERT_EQ(rows.size(), 199 + 65 + 69 + 187 - 2);
  expect_exact(rows, Engine::cuda);
}

TEST_F(Corpus, AllFilesAreExactOnTheCpuEngineAndUnderAuto) {
  const Rows rows = select("corpus", [](const ExpectedRow& row) { return row.outcome == "exact"; });
  ASSERT_EQ(rows.size(), 604);
  vary_schedule(1);
  expect_exact(rows, Engine::cpu);
  expect_exact(rows, Engine::automatic);
}

TEST_F(Corpus, HdIsExact) { expect_exact_set("hd", 12); }
TEST_F(Corpus, UhdIsExact) { expect_exact_set("uhd", 4); }
TEST_F(Corpus, WebIsExact) { expect_exact_set("web", 64); }
TEST_F(Corpus, MedicalFilesAreExact) { expect_exact_set("medical", 6); }
TEST_F(Corpus, ScreenshotsAreExact) { expect_exact_set("screens", 6); }

TEST_F(Corpus, IrregularFilesWarnAndDamagedFilesNeedPartial) {
  const std::set<std::string> damaged = {"partial_progressive.jpg", "progressive-missing-dc.jpg"};
  const Rows rows = select("corpus", [](const ExpectedRow& row) { return row.outcome == "warn"; });
  ASSERT_EQ(rows.size(), 10);
  for (const Engine engine : {Engine::cpu, Engine::automatic}) {
    const Batch strict = decode(rows, engine);
    const Batch partial = decode(rows, engine, true);
    for (size_t i = 0; i < rows.size(); ++i) {
      SCOPED_TRACE(rows[i].path);
      ASSERT_TRUE(partial.ok(i)) << partial.error(i).what();
      EXPECT_NE(partial[i].warning(), "");
      // Releases of libjpeg-turbo smooth incomplete progressive files differently.
      EXPECT_TRUE(rows[i].kind == "progressive" || matches_row(partial, i, rows[i]));
      EXPECT_EQ(strict.ok(i), !damaged.contains(rows[i].path.filename())) << partial[i].warning();
      if (strict.ok(i)) {
        EXPECT_TRUE(matches_row(strict, i, rows[i]));
        EXPECT_NE(strict[i].warning(), "");
        EXPECT_EQ(strict[i].engine(), engine != Engine::cpu && is_supported_by_kernels(rows[i])
                                          ? Engine::cuda
                                          : Engine::cpu);
      }
    }
  }
}

// The reference rejects these files, but the corpus also has each image without the marker.
TEST_F(Corpus, FilesWithADnlMarkerEqualThoseWithout) {
  const Rows rows = select("corpus", has_readable_dnl);
  ASSERT_EQ(rows.size(), 6);
  const Batch batch = decode(rows, Engine::automatic);
  for (size_t i = 0; i < rows.size(); ++i) {
    const Rows without_dnl = select("corpus", [&](const ExpectedRow& row) {
      return row.path == rows[i].path.parent_path() / "32x32x8_grayscale.jpg";
    });
    ASSERT_TRUE(matches_row(batch, i, without_dnl.at(0)));
    EXPECT_EQ(batch[i].warning(), "");
    EXPECT_EQ(batch[i].engine(), is_supported_by_kernels(rows[i]) ? Engine::cuda : Engine::cpu);
  }
}

TEST_F(Corpus, AllOtherFilesFailWithTheirPathInTheError) {
  const Rows rows = select("corpus", [](const ExpectedRow& row) {
    return (row.sha256.empty() || row.outcome == "optional") && !has_readable_dnl(row);
  });
  ASSERT_EQ(rows.size(), 696 - 604 - 10 - 6);
  const Batch batch = decode(rows, Engine::automatic);
  for (size_t i = 0; i < rows.size(); ++i) {
    ASSERT_FALSE(batch.ok(i)) << rows[i].path;
    EXPECT_TRUE(std::string(batch.error(i).what()).starts_with(rows[i].path.string()));
    if (!rows[i].sha256.empty()) {
      EXPECT_TRUE(failed_with(batch, i, ErrorKind::unsupported, "12-bit"));
    }
  }
}

TEST_F(Corpus, InfoAgreesWithTheReferences) {
  const Rows rows = select("corpus", [](const ExpectedRow& row) { return !row.sha256.empty(); });
  const Results<ImageInfo> infos = context_.info(files_of(rows));
  for (size_t i = 0; i < rows.size(); ++i) {
    const ImageInfo& info = infos[i];
    const bool transposed = info.orientation > 4;
    EXPECT_EQ(
        std::tuple(to_string(info.kind), info.width, info.height, info.channels, info.bits),
        std::tuple(rows[i].kind, transposed ? rows[i].height : rows[i].width,
                   transposed ? rows[i].width : rows[i].height, rows[i].channels, rows[i].bits))
        << rows[i].path;
  }
}

}  // namespace
}  // namespace pixrush::test
