// Stands in for the `debug` package, through which simple-git logs. Neither a hook nor the command shows that log.
const silent = Object.assign(() => {}, { namespace: "", enabled: false, extend: () => silent });

module.exports = Object.assign(() => silent, { formatters: {} });
