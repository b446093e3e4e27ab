// The part of pixrush.h that both C# examples use. Each example declares its other calls itself.
// C's size_t is UIntPtr, and ptrdiff_t is IntPtr. A struct may leave out its last fields.
using System;
using System.Linq;
using System.Runtime.InteropServices;

static partial class Pixrush
{
    const string Library = "libpixrush.so.0";

    [StructLayout(LayoutKind.Sequential)]
    struct Source
    {
        public UIntPtr Size;
        [MarshalAs(UnmanagedType.LPStr)] public string Path;
        public IntPtr Data;
        public UIntPtr DataBytes;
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

    static Batch Decode(Context context, Source[] sources)
    {
        Check(pixrush_decode(context, sources, (UIntPtr)sources.Length, IntPtr.Zero,
                             out Batch batch, out IntPtr error), error);
        return batch;
    }

    // The collector must not move the arrays while a call reads them at their addresses.
    static Batch WhilePinned(Array[] arrays, Func<IntPtr[], Batch> call)
    {
        GCHandle[] pins = arrays.Select(array => GCHandle.Alloc(array, GCHandleType.Pinned)).ToArray();
        try
        {
            return call(pins.Select(pin => pin.AddrOfPinnedObject()).ToArray());
        }
        finally
        {
            foreach (GCHandle pin in pins) pin.Free();
        }
    }

    // The images point into the batch, so use them before the batch is disposed of.
    public static Image[] ImagesOf(Batch batch)
    {
        UIntPtr count = pixrush_batch_size(batch);
        Image[] images = Enumerable.Repeat(new Image { Size = SizeOf<Image>() }, (int)count).ToArray();
        Check(pixrush_batch_images(batch, images, count, out IntPtr error), error);
        return images;
    }
}
