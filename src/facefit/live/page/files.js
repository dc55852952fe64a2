// A file as a source of frames. What it holds decides its kind, and not its name.

import { Photo } from "./photo.js";
import { Video } from "./video.js";

export async function openFile(file) {
  const url = URL.createObjectURL(file);
  try {
    return await Video.open(url, file.name).catch(() => Photo.open(url, file.name));
  } catch {
    URL.revokeObjectURL(url);
    throw new Error(
      `This browser cannot open “${file.name}” as a photo or a video. If it is one, the commands ` +
        "“facefit align” and “facefit track” read more formats.",
    );
  }
}

export async function openExample() {
  const response = await fetch("example.jpg");
  return openFile(new File([await response.blob()], "astronaut.jpg"));
}
