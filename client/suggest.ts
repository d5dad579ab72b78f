export { didYouMean } from '../model/suggest.js';
