def template_match(frames, templates, out):
    """Correlate each patch of each frame with every template, as a product and a sum."""
    side = templates.shape[0]
    for y in range(out.shape[1]):
        for x in range(out.shape[2]):
            patch = frames[:, y : y + side, x : x + side, :]
            out[:, y, x, :] = (patch[..., None] * templates).sum(axis=(1, 2, 3))
