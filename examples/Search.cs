// Searches for the separable filter that turns one picture into another. Each round filters the
// first with 200 kernels in one call, and compares the results with the second in another. The
// pixels stay on the GPU, if there is one, and only the 200 scores come back.
//
//   mcs Search.cs Pixrush.cs && mono Search.exe sharp.png blurred.png
using System;
using System.Linq;
using System.Runtime.InteropServices;

static partial class Pixrush
{
    const int SquaredMetric = 2;

    [StructLayout(LayoutKind.Sequential)]
    struct SeparableKernel
    {
        public UIntPtr Size;
        public IntPtr Across, Down;
        public int AcrossCount, DownCount;
    }

    [StructLayout(LayoutKind.Sequential)]
    struct CompareOptions
    {
        public UIntPtr Size;
        public int Metric, Reserved;
    }

    sealed class Tensors : Handle
    {
        protected override bool ReleaseHandle() { pixrush_tensors_free(handle); return true; }
    }

    [DllImport(Library)]
    static extern int pixrush_separable(Context context, [In] Image[] images, UIntPtr count,
                                        [In] SeparableKernel[] kernels, UIntPtr kernelCount,
                                        IntPtr options, IntPtr run, out Batch batch, out IntPtr error);
    [DllImport(Library)]
    static extern int pixrush_compare(Context context, [In] Image[] images, UIntPtr count,
                                      ref Image target, UIntPtr targetCount, ref CompareOptions options,
                                      IntPtr run, out Tensors scores, out IntPtr error);
    [DllImport(Library)]
    static extern int pixrush_tensors_read(Tensors tensors, UIntPtr index, [Out] double[] to,
                                           UIntPtr bytes, IntPtr stream, out IntPtr error);
    [DllImport(Library)] static extern void pixrush_tensors_free(IntPtr tensors);

    public static Batch Decode(Context context, string[] paths) =>
        Decode(context, paths.Select(path => new Source { Size = SizeOf<Source>(), Path = path }).ToArray());

    // Makes one result for each row of weights. A row is used both horizontally and vertically.
    public static Batch Filter(Context context, Image image, float[][] weights) => WhilePinned(weights, addresses =>
    {
        SeparableKernel[] kernels = weights.Select((row, i) => new SeparableKernel
        {
            Size = SizeOf<SeparableKernel>(),
            Across = addresses[i],
            AcrossCount = row.Length,
        }).ToArray();
        var count = (UIntPtr)kernels.Length;
        Check(pixrush_separable(context, Enumerable.Repeat(image, kernels.Length).ToArray(), count,
                                kernels, count, IntPtr.Zero, IntPtr.Zero,
                                out Batch batch, out IntPtr error), error);
        return batch;
    });

    // Returns each image's sum of squared differences. Only reading the sums waits for the GPU.
    public static double[] Compare(Context context, Image[] images, Image target)
    {
        var options = new CompareOptions { Size = SizeOf<CompareOptions>(), Metric = SquaredMetric };
        Check(pixrush_compare(context, images, (UIntPtr)images.Length, ref target, (UIntPtr)1, ref options,
                              IntPtr.Zero, out Tensors tensors, out IntPtr error), error);
        using (tensors)
        {
            var scores = new double[images.Length];
            Check(pixrush_tensors_read(tensors, UIntPtr.Zero, scores, (UIntPtr)(sizeof(double) * scores.Length),
                                       IntPtr.Zero, out error), error);
            return scores;
        }
    }
}

static class Program
{
    const int Candidates = 200;
    const int Rounds = 30;

    // Returns the weights, each moved by up to `step`, and then scaled to sum to one.
    static float[] Vary(float[] weights, double step, Random random)
    {
        double[] moved = weights.Select(weight => weight + step * (2 * random.NextDouble() - 1)).ToArray();
        double sum = moved.Sum();
        return moved.Select(weight => (float)(weight / sum)).ToArray();
    }

    static int Main(string[] paths)
    {
        if (paths.Length != 2)
        {
            Console.Error.WriteLine("Usage: Search.exe PICTURE TARGET");
            return 2;
        }
        using (var context = Pixrush.CreateContext())
        using (var decoded = Pixrush.Decode(context, paths))
        {
            Pixrush.Image[] pictures = Pixrush.ImagesOf(decoded);
            foreach (Pixrush.Image failed in pictures.Where(picture => picture.Status != 0))
            {
                Console.Error.WriteLine(Marshal.PtrToStringUTF8(failed.Message));
                return 1;
            }
            double samples = (double)pictures[0].Width * pictures[0].Height * pictures[0].Channels;
            var random = new Random(1);
            float[] best = { 0, 0, 0, 1, 0, 0, 0 };
            for (int round = 0; round < Rounds; ++round)
            {
                // The first candidate is the best one so far.
                double step = 0.1 * Math.Pow(0.85, round);
                float[][] candidates = Enumerable.Range(0, Candidates)
                    .Select(i => Vary(best, i == 0 ? 0 : step, random)).ToArray();
                using (var filtered = Pixrush.Filter(context, pictures[0], candidates))
                {
                    double[] scores = Pixrush.Compare(context, Pixrush.ImagesOf(filtered), pictures[1]);
                    best = candidates[Array.IndexOf(scores, scores.Min())];
                    Console.WriteLine($"round {round + 1}: off by {Math.Sqrt(scores.Min() / samples):F2} levels");
                }
            }
            Console.WriteLine("weights: " + string.Join(" ", best.Select(weight => weight.ToString("F4"))));
            return 0;
        }
    }
}
