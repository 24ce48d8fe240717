/** Stands for each encrypted or secret value in a review. */
export const MASK = 'masked';
