// Stands in for the `debug` package, through which simple-git logs. A hook has nowhere to show a log.
const silent = Object.assign(() => {}, { namespace: "", enabled: false, extend: () => silent });

module.exports = Object.assign(() => silent, { formatters: {} });
