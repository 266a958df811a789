// Writes a zip without compression, since images are compressed already. See PKWARE's APPNOTE 4.3.

const MAX_FILES = 0xfffe;
const MAX_BYTES = 0xfffffffe;
const UTF8_NAMES = 0x800;
const JANUARY_1980 = 0x21;

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

/** `entries` are [path, Blob] pairs. The result refers to the blobs, and copies none. */
export async function zip(name, entries) {
  const [members, directory] = [[], []];
  let offset = 0;
  for (const [path, blob] of entries) {
    const encoded = new TextEncoder().encode(path);
    const end = offset + 30 + encoded.length + blob.size;
    if (entries.length > MAX_FILES || end > MAX_BYTES) {
      throw new Error("The page packs 65,000 files and 4 GB at most. Zip these files yourself.");
    }
    const about = [
      u16(20, UTF8_NAMES, 0, 0, JANUARY_1980), // version, flags, method, time, date
      u32(await crc32(blob), blob.size, blob.size),
      u16(encoded.length, 0),
    ];
    members.push(u32(0x04034b50), ...about, encoded, blob);
    directory.push(u32(0x02014b50), u16(20), ...about, u16(0, 0, 0), u32(0, offset), encoded);
    offset = end;
  }
  const listing = new Blob(directory);
  const counts = u16(0, 0, entries.length, entries.length);
  const ending = [u32(0x06054b50), counts, u32(listing.size, offset), u16(0)];
  return new File([...members, listing, ...ending], name);
}

const littleEndian = (size, numbers) =>
  Uint8Array.from({ length: size * numbers.length }, (_, n) => {
    return numbers[Math.floor(n / size)] >>> (8 * (n % size));
  });
const u16 = (...numbers) => littleEndian(2, numbers);
const u32 = (...numbers) => littleEndian(4, numbers);

async function crc32(blob) {
  const reader = blob.stream().getReader();
  let crc = -1;
  for (let bytes; (bytes = (await reader.read()).value);) {
    for (let n = 0; n < bytes.length; n++) crc = CRC_TABLE[(crc ^ bytes[n]) & 0xff] ^ (crc >>> 8);
  }
  return ~crc;
}
