def downsample(images, filters, out, STRIDE, PAD):
    """A strided convolution in scalar loops. Pixels outside the image count as zero."""
    batch, planes, height, width = images.shape
    side = filters.shape[2]
    for image in range(batch):
        for feature in range(out.shape[1]):
            for row in range(out.shape[2]):
                for col in range(out.shape[3]):
                    response = 0.0
                    for plane in range(planes):
                        for dy in range(side):
                            for dx in range(side):
                                y = row * STRIDE + dy - PAD
                                x = col * STRIDE + dx - PAD
                                if 0 <= y < height and 0 <= x < width:
                                    tap = filters[feature, plane, dy, dx]
                                    response += tap * images[image, plane, y, x]
                    out[image, feature, row, col] = max(response, 0.0)
