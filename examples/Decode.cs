// Reads the files named on the command line, decodes their bytes in one call, fetches the pixels in
// another, and prints each one's size and the sum of its samples.
//
//   mcs Decode.cs && mono Decode.exe a.jpg b.png
using System;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;

// The part of pixrush.h that this program uses. C's size_t is UIntPtr, and ptrdiff_t is IntPtr.
static class Pixrush
{
    const string Library = "libpixrush.so.0";

    [StructLayout(LayoutKind.Sequential)]
    public struct Source
    {
        public UIntPtr Size;
        public IntPtr Path;
        public IntPtr Data;
        public UIntPtr DataBytes;
        public IntPtr Name;
    }

    [StructLayout(LayoutKind.Sequential)]
    public struct Image
    {
        public UIntPtr Size;
        public IntPtr Data;
        public IntPtr PitchBytes, PixelStrideBytes, ChannelStrideBytes;
        public int Width, Height, Channels, DType, Mode, Bits, Gpu, Engine, Status, Reserved;
        public IntPtr Message;
    }

    public abstract class Handle : SafeHandle
    {
        protected Handle() : base(IntPtr.Zero, true) { }
        public override bool IsInvalid => handle == IntPtr.Zero;
    }

    public sealed class Context : Handle
    {
        protected override bool ReleaseHandle() { pixrush_context_free(handle); return true; }
    }

    public sealed class Batch : Handle
    {
        protected override bool ReleaseHandle() { pixrush_batch_free(handle); return true; }
    }

    [DllImport(Library)]
    static extern int pixrush_context_create(IntPtr options, out Context context, out IntPtr error);
    [DllImport(Library)]
    static extern int pixrush_decode(Context context, [In] Source[] sources, UIntPtr count,
                                     IntPtr options, out Batch batch, out IntPtr error);
    [DllImport(Library)]
    static extern int pixrush_download(Context context, [In] Image[] images, UIntPtr count,
                                       IntPtr options, out Batch batch, out IntPtr error);
    [DllImport(Library)]
    static extern int pixrush_batch_images(Batch batch, [In, Out] Image[] images, UIntPtr count,
                                           out IntPtr error);
    [DllImport(Library)] static extern UIntPtr pixrush_batch_size(Batch batch);
    [DllImport(Library)] static extern IntPtr pixrush_error_message(IntPtr error);
    [DllImport(Library)] static extern void pixrush_error_free(IntPtr error);
    [DllImport(Library)] static extern void pixrush_batch_free(IntPtr batch);
    [DllImport(Library)] static extern void pixrush_context_free(IntPtr context);

    static void Check(int status, IntPtr error)
    {
        if (status == 0) return;
        string message = Marshal.PtrToStringUTF8(pixrush_error_message(error));
        pixrush_error_free(error);
        throw new InvalidOperationException(message);
    }

    static UIntPtr SizeOf<T>() => (UIntPtr)Marshal.SizeOf<T>();

    public static Context CreateContext()
    {
        Check(pixrush_context_create(IntPtr.Zero, out Context context, out IntPtr error), error);
        return context;
    }

    public static Batch Decode(Context context, byte[][] files)
    {
        // The collector must not move the bytes while the call reads them.
        GCHandle[] pins = files.Select(file => GCHandle.Alloc(file, GCHandleType.Pinned)).ToArray();
        try
        {
            Source[] sources = files.Select((file, i) => new Source
            {
                Size = SizeOf<Source>(),
                Data = pins[i].AddrOfPinnedObject(),
                DataBytes = (UIntPtr)file.Length,
            }).ToArray();
            Check(pixrush_decode(context, sources, (UIntPtr)sources.Length, IntPtr.Zero,
                                 out Batch batch, out IntPtr error), error);
            return batch;
        }
        finally
        {
            foreach (GCHandle pin in pins) pin.Free();
        }
    }

    public static Batch Download(Context context, Image[] images)
    {
        Check(pixrush_download(context, images, (UIntPtr)images.Length, IntPtr.Zero,
                               out Batch batch, out IntPtr error), error);
        return batch;
    }

    // They point into the batch, so use them before it is disposed of.
    public static Image[] ImagesOf(Batch batch)
    {
        UIntPtr count = pixrush_batch_size(batch);
        Image[] images = Enumerable.Repeat(new Image { Size = SizeOf<Image>() }, (int)count).ToArray();
        Check(pixrush_batch_images(batch, images, count, out IntPtr error), error);
        return images;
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
