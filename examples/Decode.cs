// Reads the files named on the command line, decodes their bytes in one call, fetches the pixels in
// another, and prints each one's size and the sum of its samples.
//
//   mcs Decode.cs Pixrush.cs && mono Decode.exe a.jpg b.png
using System;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;

static partial class Pixrush
{
    [DllImport(Library)]
    static extern int pixrush_download(Context context, [In] Image[] images, UIntPtr count,
                                       IntPtr options, out Batch batch, out IntPtr error);

    public static Batch Decode(Context context, byte[][] files) => WhilePinned(files, addresses =>
        Decode(context, files.Select((file, i) => new Source
        {
            Size = SizeOf<Source>(),
            Data = addresses[i],
            DataBytes = (UIntPtr)file.Length,
        }).ToArray()));

    public static Batch Download(Context context, Image[] images)
    {
        Check(pixrush_download(context, images, (UIntPtr)images.Length, IntPtr.Zero,
                               out Batch batch, out IntPtr error), error);
        return batch;
    }
}

static class Program
{
    // Returns whether the file was decoded.
    static bool Show(string path, Pixrush.Image image)
    {
        if (image.Status != 0)
        {
            Console.Error.WriteLine($"{path}: {Marshal.PtrToStringUTF8(image.Message)}");
            return false;
        }
        var samples = new byte[image.Width * image.Height * image.Channels];  // Rows are packed.
        Marshal.Copy(image.Data, samples, 0, samples.Length);
        Console.WriteLine($"{path}: {image.Width} x {image.Height}, sum {samples.Sum(s => (long)s)}");
        return true;
    }

    static int Main(string[] paths)
    {
        using (var context = Pixrush.CreateContext())
        using (var decoded = Pixrush.Decode(context, paths.Select(File.ReadAllBytes).ToArray()))
        using (var onHost = Pixrush.Download(context, Pixrush.ImagesOf(decoded)))
        {
            int shown = paths.Zip(Pixrush.ImagesOf(onHost), Show).Count(ok => ok);
            return shown == paths.Length ? 0 : 1;
        }
    }
}
