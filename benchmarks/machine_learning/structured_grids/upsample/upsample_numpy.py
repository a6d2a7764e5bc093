def upsample(images, filters, out, STRIDE, PAD):
    """A transposed convolution in scalar loops: each pixel stamps a scaled filter on the output."""
    batch, planes, height, width = images.shape
    side = filters.shape[2]
    out[:] = 0.0
    for image in range(batch):
        for plane in range(planes):
            for row in range(height):
                for col in range(width):
                    pixel = images[image, plane, row, col]
                    for feature in range(out.shape[1]):
                        for dy in range(side):
                            for dx in range(side):
                                y = row * STRIDE + dy - PAD
                                x = col * STRIDE + dx - PAD
                                if 0 <= y < out.shape[2] and 0 <= x < out.shape[3]:
                                    tap = filters[plane, feature, dy, dx]
                                    out[image, feature, y, x] += tap * pixel
