/* A button moves the menu beside it. Past the last phase comes the next step. */
if (event.target.tagName != 'BUTTON') return;
const by = +event.target.value, menu = event.target.parentNode.querySelector('select');
const at = this.querySelector('[name=at]'), next = each => each.options[each.selectedIndex + by];
if (next(menu)) {
  next(menu).selected = true;
} else if (menu.name == 'phase' && next(at)) {
  next(at).selected = true;
  menu.selectedIndex = by > 0 ? 0 : 3;
}
menu.dispatchEvent(new Event('change', {bubbles: true}));
