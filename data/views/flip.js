/* Show the stored frame that the menus choose. */
const book = this.closest('.moflow-stored'), menus = [...book.querySelectorAll('select')];
const packed = () => new Blob([Uint8Array.from(atob(book.dataset.frames), c => c.charCodeAt())]).stream();
const place = () => menus.reduce((n, menu) => n * menu.length + menu.selectedIndex, 0);
book.frames ??= new Response(packed().pipeThrough(new DecompressionStream('deflate'))).json();
book.frames.then(all => book.lastElementChild.innerHTML = all[place()]);
